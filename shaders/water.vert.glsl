void main()
{
  v_position = position + offset.xyz - frame.eye_fraction.xyz;
  v_sky = sky;
  v_depth = depth;
  v_torch = torch;
  gl_Position = frame.to_clip * vec4(v_position, 1.0);
}
