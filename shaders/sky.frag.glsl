/* Returns the brightness of the stars in a direction. About 3 in 100 cells of a grid have one. */
float stars(vec3 heading)
{
  vec3 place = heading * 170.0;
  float brightness = max(random(floor(place)) - 0.97, 0.0) * 30.0;
  return brightness * brightness * (1.0 - smoothstep(0.0, 0.3, length(fract(place) - 0.5)));
}

/* Draws the sky of the shading rules, with the sun's disc, and with stars at night. */
void main()
{
  vec3 heading = normalize(v_position);
  float low = pow(1.0 - clamp(heading.z, 0.0, 0.999), 4.0);
  float disc = 2.0 * smoothstep(0.9997, 0.9999, dot(heading, frame.sun.xyz));
  vec3 colour = sky_look(heading).color + frame.sun_light.rgb * disc;
  colour += stars(heading) * (1.0 - low) * smoothstep(0.7, 1.0, frame.fog.w);
  pixel_colour = vec4(min(colour, vec3(1.0)), 1.0);
}
