float ramp(vec2 ends, float value)
{
  return smoothstep(ends.x, ends.y, value);
}
