/* Returns the light that needs neither the sun nor a torch, at a place whose sky light is `openness`. */
vec3 shade_light(vec3 place, vec3 facing, float openness)
{
  /* The sky is brighter on the sun's side, which also tells a block's sides apart in the shade. */
  vec3 sky = mix(frame.ground_light.rgb, frame.sky_light.rgb, facing.z * 0.5 + 0.5);
  sky *= (1.0 + 0.2 * dot(facing.xy, frame.sun.xy)) * openness * sqrt(max(openness, 0.0));
  /* The lamp at the eye shines only with perspective, and fades as the sky light grows. */
  float range = max(length(place), 1e-4);
  float nearness = max(1.0 - range / LAMP_REACH, 0.0) * frame.eye.w;
  vec3 lamp = frame.lamp.rgb * max(dot(facing, -place / range), 0.0) * nearness * nearness * (1.0 - openness);
  return sky + frame.cave_glow.rgb * (1.0 - openness * frame.place.w) + lamp;
}

/* Returns the light for a baked colour of torches. That falls off evenly with distance, and this steeply, like a
   real lamp's. */
vec3 torch_glow(vec3 baked)
{
  float level = max(baked.r, max(baked.g, baked.b));
  return baked * level * (1.0 + 3.0 * pow(level, 8.0)) * TORCH_GAIN;
}
