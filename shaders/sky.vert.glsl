/* Covers the view at its far plane. v_position is the direction of sight, which without perspective is
   the same everywhere. */
void main()
{
  vec4 ahead = frame.from_clip * vec4(position, 0.0, 1.0);
  v_position = mix(frame.forward.xyz, ahead.xyz / ahead.w, frame.eye.w);
  gl_Position = vec4(position, 1.0, 1.0);
}
