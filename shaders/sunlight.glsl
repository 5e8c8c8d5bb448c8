/* Reads the three shadow maps of shaders/shadows.py. `square` is the index of one, from the smallest. */

/* Returns the lit share of a patch that is two texels wide. `at` runs from -1 to 1 along each axis. */
float lit_share(int square, vec3 at)
{
  vec2 place = (at.xy * 0.5 + 0.5 + vec2(float(square), 0.0)) * float(textureSize(shadow_maps, 0).y);
  vec2 within = fract(place);
  float lit = 0.0;
  for (int y = -1; y <= 1; y++) {
    for (int x = -1; x <= 1; x++) {
      vec2 weight = clamp(1.5 - abs(vec2(float(x), float(y)) + 0.5 - within), 0.0, 1.0);
      float depth = texelFetch(shadow_maps, ivec2(place) + ivec2(x, y), 0).r;
      lit += weight.x * weight.y * step(at.z * 0.5 + 0.5, depth);
    }
  }
  return lit / 4.0;
}

/* Returns 1 in the sun and 0 in the shadow of land, plants or clouds. Each map fades into the next at its
   edge, and past the last one only clouds cast any. */
float sunlight(vec3 place, vec3 facing)
{
  float lit = 0.0, left = 1.0;
  for (int square = 0; square < 3 && left > 0.0 && frame.shadow_texels.w > 0.0; square++) {
    /* Lift the point by more than the patch reaches, or the ground would shade itself. */
    vec3 lifted = place + (2.0 * facing + frame.sun.xyz) * frame.shadow_texels[square];
    vec3 at = (frame.to_shadow[square] * vec4(lifted, 1.0)).xyz;
    float share = left * (1.0 - smoothstep(0.85, 0.99, max(abs(at.x), abs(at.y))));
    if (share > 0.0) {
      lit += share * lit_share(square, at);
      left -= share;
    }
  }
  return frame.place.w > 0.0 ? (lit + left) * under_clouds(place).sunlit : lit + left;
}
