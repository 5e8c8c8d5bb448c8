/* Returns a smoothstep that rises from 0 to 1 between two ends. */
float ramp(vec2 ends, float value)
{
  return smoothstep(ends.x, ends.y, value);
}

/* Returns a random number from 0 to 1 for a vector of whole numbers. */
float random(vec3 cell)
{
  vec3 mixed = fract(cell * vec3(0.3719, 0.6131, 0.2857) + 0.13);
  mixed = fract(mixed * 17.0 + mixed.yzx * mixed.zxy * 41.0);
  return fract(mixed.x * mixed.y * 29.0 + mixed.z * 7.0);
}
