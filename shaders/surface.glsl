/* The ground's colour and relief. scene/material_groups.py follows this formula by formula. */

vec4 triplanar(vec3 place, vec3 weights)
{
  return texture(patterns, place.yz) * weights.x + texture(patterns, place.xz) * weights.y +
         texture(patterns, place.xy) * weights.z;
}

/* A layer's colour, and in w its relief. */
vec4 layer(vec3 dark, vec3 light, vec3 dry, float relief, float pattern, vec4 wide)
{
  float tone = ramp(CONTRAST, pattern + (wide.g - 0.5) * WIDE_TONE);
  return vec4(mix(dark, light, tone) * mix(vec3(1.0), dry, ramp(DRY, wide.a)), pattern * relief);
}

vec4 surface(vec3 place, vec3 facing, float below)
{
  vec3 weights = facing * facing * facing * facing;
  weights /= weights.x + weights.y + weights.z;
  vec4 pattern = 0.5 * (triplanar(place / FINE_TILING, weights) + triplanar(place / COARSE_TILING, weights));
  vec4 wide = texture(patterns, place.xy / PATCH_TILING);

  float ragged = (pattern.b + wide.r) * 0.5 - 0.5;
  float up = facing.z - ragged * RAGGED_UP;
  float above_snow_line = place.z - frame.sun.w - (ragged + (wide.a - 0.5) * 0.5) * RAGGED_SNOW;
  float shallow = 1.0 - ramp(GRASS_DEPTH, below);
  float grass = ramp(GRASS_UP, up) * shallow;
  float rock = max(1.0 - ramp(ROCK_UP, up), ramp(ROCK_DEPTH, below));
  float snow = ramp(SNOW_HEIGHT, above_snow_line) * ramp(SNOW_UP, up) * shallow;

  vec4 ground = layer(SOIL, pattern.r, wide);
  ground = mix(ground, layer(GRASS, pattern.g, wide), grass);
  ground = mix(ground, layer(ROCK, pattern.b, wide), rock);
  return mix(ground, layer(SNOW, pattern.a, wide), snow);
}

/* Tilts a normal by the slope of a height that is known only at each pixel. */
vec3 bumped(vec3 facing, vec3 place, float height)
{
  vec3 right = dFdx(place), above = dFdy(place);
  vec3 across_right = cross(above, facing), across_above = cross(facing, right);
  float area = dot(right, across_right);
  vec3 slope = sign(area) * (dFdx(height) * across_right + dFdy(height) * across_above);
  return normalize(max(abs(area), 1e-14) * facing - slope);
}
