/* Places the ground relative to the eye, and moves it across the view by `nudge`. */
void main()
{
  /* The offset is whole metres, so that two columns round a shared vertex alike. */
  vec3 place = position + offset.xyz;
  v_position = place - frame.eye_fraction.xyz;
  /* The place itself moves across the view, so the patterns agree where two nudged copies cross. */
  float range = (frame.to_clip * vec4(v_position, 1.0)).w;
  vec3 aside = (frame.from_clip * vec4(nudge * range, 0.0, 0.0)).xyz;
  v_position += aside;
  v_normal = normal;
  v_sky = sky;
  pass_attributes();
  v_torch = torch;
  v_to_torch = to_torch.xyz;
  v_blocks = position / max(offset.w, 1e-4);
  v_texel = position.xy * texels_per_metre + 0.5;
  gl_Position = projected_in_front(v_position);
}
