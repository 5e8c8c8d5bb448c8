/* Returns a texture's colour at a place from 0 to 1. Blender 4.3 cannot filter one that Python made. */
vec4 filtered(sampler2D picture, vec2 where)
{
  vec2 place = clamp(where, 0.0, 0.9999) * vec2(textureSize(picture, 0) - 1);
  vec2 share = fract(place);
  ivec2 at = ivec2(place);
  vec4 low = mix(texelFetch(picture, at, 0), texelFetch(picture, at + ivec2(1, 0), 0), share.x);
  vec4 high = mix(texelFetch(picture, at + ivec2(0, 1), 0), texelFetch(picture, at + ivec2(1, 1), 0), share.x);
  return mix(low, high, share.y);
}

/* Returns the brightness of the painted sky's stars in a direction. About 3 in 100 cells of a grid have one. */
float stars(vec3 heading)
{
  vec3 place = heading * 170.0;
  float brightness = max(random(floor(place)) - 0.97, 0.0) * 30.0;
  return brightness * brightness * (1.0 - smoothstep(0.0, 0.3, length(fract(place) - 0.5)));
}

/* Returns the sky in a direction. Only a direct view, at 1, has the sun's disc. */
vec3 sky_colour(vec3 heading, float is_direct, vec2 pixel)
{
  if (frame.place.w > 0.0) {
    vec2 where = table_place(heading).color.xy; /* see `table` in core/air/scattering.py */
    return physical_sky(heading, filtered(scattered, where).rgb, is_direct, dither(pixel)).color;
  }
  float low = pow(1.0 - clamp(heading.z, 0.0, 0.999), 4.0);
  vec3 lights = frame.sun_light.rgb * 2.0 * smoothstep(0.9997, 0.9999, dot(heading, frame.sun.xyz));
  lights += stars(heading) * (1.0 - low) * smoothstep(0.7, 1.0, frame.fog.w);
  return min(sky_look(heading).color + lights * is_direct, vec3(1.0));
}
