/* Turns each torch's square to face the view. */
void main()
{
  vec3 centre = position + offset.xyz - frame.eye_fraction.xyz;
  /* Up is tilted a little, so that this also works when looking straight down. */
  vec3 right = normalize(cross(frame.forward.xyz, vec3(1e-4, 0.0, 1.0)));
  vec3 place = centre + (right * corner.x + cross(right, frame.forward.xyz) * corner.y) * FLAME_GLOW;
  v_corner = corner;
  v_colour = colour;
  gl_Position = frame.to_clip * vec4(place, 1.0);
}
