/* Returns a colour as it looks from the eye, through the haze and the fog. */
vec3 through_air(vec3 colour)
{
  float range = length(v_position.xy - frame.fog.xy) / frame.fog.z;
  return mix(frame.horizon.rgb, colour, air_look(range, v_sky).clearness);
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
