/* Returns a number round 0.5 that differs much between neighbouring pixels. */
float dither(vec2 pixel)
{
  return 0.2 + 0.6 * fract(dot(floor(pixel), vec2(0.7548777, 0.5698403)));
}

/* Returns a colour as it looks from the eye, through the air and any water. `place` is from the eye, and
   `openness` is the sky light there. As in a render, a view without perspective has no haze. */
vec3 through_air(vec3 colour, vec3 place, float openness, vec2 pixel)
{
  float range = length(place.xy - frame.fog.xy) / frame.fog.z;
  if (frame.place.w == 0.0) {
    colour = painted_air(colour, range, openness).color;
  }
  else if (frame.eye.w > 0.0) {
    colour = physical_air(colour, place, openness, dither(pixel)).color;
  }
  return frame.eye.w > 0.0 ? in_water(colour, place, openness).color : colour;
}

/* Returns how much sunlight a surface mirrors towards the eye, relative to what it would scatter.
   The highlight has the shape of the GGX distribution. */
float glint(vec3 facing, vec3 to_eye, float roughness)
{
  float width = roughness * roughness * roughness * roughness;
  float aligned = max(dot(facing, normalize(frame.sun.xyz + to_eye)), 0.0);
  float spread = aligned * aligned * (width - 1.0) + 1.0;
  return width / (4.0 * spread * spread * max(dot(facing, to_eye), 0.3));
}
