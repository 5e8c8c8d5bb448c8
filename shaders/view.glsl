/* Returns an entry of the view transform's table, blended along its red axis. */
vec3 view_row(ivec3 at, float share)
{
  return mix(texelFetch(view_table, at, 0).rgb, texelFetch(view_table, at + ivec3(1, 0, 0), 0).rgb, share);
}

/* Returns a colour after the scene's exposure and view transform, which Blender spares a draw handler. */
vec3 displayed(vec3 colour)
{
  colour *= frame.view.x;
  if (frame.view.y == 0.0) {
    return colour;
  }
  float last = float(textureSize(view_table, 0).x - 1);
  vec3 stops = log2(max(colour, vec3(1e-9))) - VIEW_STOPS.x;
  vec3 place = clamp(stops / (VIEW_STOPS.y - VIEW_STOPS.x), 0.0, 0.99999) * last;
  ivec3 at = ivec3(place);
  vec3 share = fract(place);
  vec3 low = mix(view_row(at, share.r), view_row(at + ivec3(0, 1, 0), share.r), share.g);
  vec3 high = mix(view_row(at + ivec3(0, 0, 1), share.r), view_row(at + ivec3(0, 1, 1), share.r), share.g);
  vec3 encoded = mix(low, high, share.b);
  /* The view's buffer encodes as sRGB by itself. */
  return mix(encoded / 12.92, pow((encoded + 0.055) / 1.055, vec3(2.4)), step(0.04045, encoded));
}
