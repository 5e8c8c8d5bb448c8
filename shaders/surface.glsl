/* The ground's colour and relief. scene/material_groups.py follows this formula by formula. */

/* A point of the ground as a pixel sees it. */
struct Spot {
  vec3 place;
  vec3 right; /* the steps to the next pixels */
  vec3 above;
  vec3 weights; /* of the three projections */
};

/* Most ground needs only one projection. Gradients are explicit, because pixels side by side may differ in that. */
vec4 triplanar(Spot spot, vec3 shift, float tiling)
{
  vec3 at = (spot.place + shift) / tiling, right = spot.right / tiling, above = spot.above / tiling;
  vec4 sum = vec4(0.0);
  if (spot.weights.x > 0.0) {
    sum += textureGrad(patterns, at.yz, right.yz, above.yz) * spot.weights.x;
  }
  if (spot.weights.y > 0.0) {
    sum += textureGrad(patterns, at.xz, right.xz, above.xz) * spot.weights.y;
  }
  if (spot.weights.z > 0.0) {
    sum += textureGrad(patterns, at.xy, right.xy, above.xy) * spot.weights.z;
  }
  return sum;
}

vec3 tinted(vec3 dark, vec3 light, vec3 dry, float pattern, float wide, float dryness)
{
  return mix(dark, light, ramp(CONTRAST, pattern + (wide - 0.5) * WIDE_TONE)) * mix(vec3(1.0), dry, dryness);
}

/* How much a tiling's patterns rise, in metres of that tiling, over the step to the next pixel.
   They are sampled again, at least a texel away: dFdx would show blocks of pixels, and a shorter step the texels. */
vec4 rise_over(Spot spot, vec3 pixel, vec4 here, float tiling)
{
  float stretch = max(0.5, tiling / (float(textureSize(patterns, 0).x) * max(length(pixel), 1e-6)));
  return (triplanar(spot, pixel * stretch, tiling) - here) * (tiling / stretch);
}

/* Tilts a normal by how much a height rises over one pixel to the right and one above. */
vec3 bumped(vec3 facing, vec3 right, vec3 above, vec2 rise)
{
  vec3 across_right = cross(above, facing), across_above = cross(facing, right);
  float area = dot(right, across_right);
  vec3 slope = sign(area) * (rise.x * across_right + rise.y * across_above);
  return normalize(max(abs(area), 1e-14) * facing - slope);
}

struct Ground {
  vec3 colour;
  vec3 facing;
};

/* `right` and `above` are the steps to the next pixels. */
Ground surface(vec3 place, vec3 facing, float below, vec4 coats, vec3 right, vec3 above)
{
  vec3 weights = facing * facing * facing * facing;
  weights = max(weights / (weights.x + weights.y + weights.z) - 0.01, vec3(0.0));
  Spot spot;
  spot.place = place;
  spot.right = right;
  spot.above = above;
  spot.weights = weights / (weights.x + weights.y + weights.z);
  vec4 fine = triplanar(spot, vec3(0.0), FINE_TILING), coarse = triplanar(spot, vec3(0.0), COARSE_TILING);
  vec4 wide = triplanar(spot, vec3(0.0), PATCH_TILING), pattern = 0.5 * (fine + coarse);

  float ragged = (pattern.b + wide.b) * 0.5 - 0.5;
  float up = facing.z - ragged * RAGGED_UP;
  float above_snow_line = place.z - frame.sun.w - (ragged + (wide.a - 0.5) * 0.5) * RAGGED_SNOW;
  float shallow = 1.0 - ramp(GRASS_DEPTH, below);
  float grass = ramp(GRASS_UP, up) * shallow;
  float rock = max(1.0 - ramp(ROCK_UP, up), ramp(ROCK_DEPTH, below));
  float snow = ramp(SNOW_HEIGHT, above_snow_line) * ramp(SNOW_UP, up) * shallow;

  vec4 share = mix(vec4(1.0, 0.0, 0.0, 0.0), vec4(0.0, 1.0, 0.0, 0.0), grass);
  share = mix(mix(share, vec4(0.0, 0.0, 1.0, 0.0), rock), vec4(0.0, 0.0, 0.0, 1.0), snow);
  share = share * (1.0 - coats.r - coats.g - coats.b - coats.a) + coats;

  Ground ground;
  float dryness = ramp(DRY, wide.a);
  ground.colour = tinted(SOIL, pattern.r, wide.r, dryness) * share.r +
                  tinted(GRASS, pattern.g, wide.g, dryness) * share.g +
                  tinted(ROCK, pattern.b, wide.b, dryness) * share.b +
                  tinted(SNOW, pattern.a, wide.a, dryness) * share.a;

  vec4 to_right = rise_over(spot, right, fine, FINE_TILING) +
                  rise_over(spot, right, coarse, COARSE_TILING) +
                  rise_over(spot, right, wide, PATCH_TILING);
  vec4 to_above = rise_over(spot, above, fine, FINE_TILING) +
                  rise_over(spot, above, coarse, COARSE_TILING) +
                  rise_over(spot, above, wide, PATCH_TILING);
  ground.facing = bumped(facing, right, above, vec2(dot(to_right, share * RELIEF), dot(to_above, share * RELIEF)));
  return ground;
}

/* Tells blocks apart, by a shade for each and darker edges. `at` and `pixel` are in blocks. */
float block_tone(vec3 at, vec3 facing, float pixel)
{
  vec3 inside = at - 0.02 * facing;
  /* Along the axis that it faces, a face has no edges. Nor has a slope at the height of a layer. */
  vec3 from_edge = 0.5 - abs(fract(at) - 0.5) + step(vec3(0.9, 0.9, 0.1), abs(facing));
  float edge = 1.0 - smoothstep(0.0, BLOCK_EDGE_WIDTH + pixel, min(from_edge.x, min(from_edge.y, from_edge.z)));
  inside.z *= step(facing.z, 0.1);
  return (1.0 + (random(floor(inside)) - 0.5) * BLOCK_TONE) * (1.0 - BLOCK_EDGE * edge / (1.0 + pixel / BLOCK_EDGE_WIDTH));
}
