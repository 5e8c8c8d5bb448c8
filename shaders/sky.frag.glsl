/* Draws the sky, through any water that the eye is in. */
void main()
{
  vec3 heading = normalize(v_position);
  vec3 colour = sky_colour(heading, 1.0, gl_FragCoord.xy);
  pixel_colour = vec4(displayed(frame.eye.w > 0.0 ? in_water(colour, heading * 1e5, 1.0).color : colour), 1.0);
}
