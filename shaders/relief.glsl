/* Returns the colour at `texel` of a column's relief map: of its normals for `picture` 0, and its marks for 1.
   The two lie above one another in one texture. Blender 4.3 cannot filter a texture that Python made. */
vec3 read_relief(vec2 texel, int picture)
{
  int side = textureSize(relief, 0).x;
  vec2 place = clamp(texel, 0.0, float(side) - 1.001);
  vec2 share = fract(place);
  ivec2 at = ivec2(place) + ivec2(0, picture * side);
  vec3 south = mix(texelFetch(relief, at, 0).rgb, texelFetch(relief, at + ivec2(1, 0), 0).rgb, share.x);
  vec3 north = mix(texelFetch(relief, at + ivec2(0, 1), 0).rgb, texelFetch(relief, at + ivec2(1, 1), 0).rgb, share.x);
  return (mix(south, north, share.y) * 255.0 - 128.0) / 127.0;
}
