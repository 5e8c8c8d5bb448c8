/* Projects the ground into the shadow map whose index is offset.w. */
void main()
{
  v_position = position + offset.xyz - frame.eye_fraction.xyz;
  gl_Position = frame.to_shadow[int(offset.w)] * vec4(v_position, 1.0);
}
