vec3 light_at(vec3 facing)
{
  vec3 sun = SUN * max(dot(facing, frame.sun.xyz), 0.0) * ramp(SUN_SKY, v_sky);
  vec3 ambient = mix(GROUND_LIGHT, SKY_LIGHT, facing.z * 0.5 + 0.5) * v_sky * sqrt(max(v_sky, 0.0)) + CAVE_GLOW;
  float range = max(length(v_position), 1e-4);
  float nearness = max(1.0 - range / LAMP_REACH, 0.0) * frame.eye.w;
  vec3 lamp = LAMP * max(dot(facing, -v_position / range), 0.0) * nearness * nearness * (1.0 - v_sky);
  return sun + ambient + lamp;
}

vec3 through_air(vec3 colour)
{
  float range = length(v_position.xy - frame.fog.xy) / frame.fog.z;
  return mix(HORIZON, colour, (1.0 - ramp(FOG, range)) * exp(-range * v_sky * HAZE));
}

#ifdef FAR
/* 0 where no chunks are, 1 in their outermost columns, 2 further in. */
float covered(vec2 aside)
{
  ivec2 column = ivec2(floor((v_position.xy + aside - frame.coverage.xy) / frame.coverage.z));
  return texelFetch(coverage, clamp(column, ivec2(0), textureSize(coverage, 0) - ivec2(1)), 0).r;
}
#endif

void main()
{
  /* Blender draws its own copy of each chunk, jittered for anti-aliasing. This wins over that copy. */
  float bias = 1.5 * fwidth(gl_FragCoord.z) + 5e-7 + frame.forward.w * gl_FragCoord.w * gl_FragCoord.w;
  gl_FragDepth = gl_FragCoord.z - bias;

  Ground ground = surface(
      v_position + frame.eye.xyz, normalize(v_normal), v_depth, v_paint, dFdx(v_position), dFdy(v_position));
  pixel_colour = vec4(through_air(ground.colour * light_at(ground.facing)), 1.0);

#ifdef FAR
  /* The rings reach a little way under the chunks. Past that, in the outermost columns, they stay behind
     everything else, and fill any slit along the seam. */
  float chunks = covered(vec2(0.0));
  if (chunks > 1.5) {
    discard;
  }
  float overlap = frame.coverage.z / 5.0;
  float around = min(min(covered(vec2(overlap, overlap)), covered(vec2(-overlap, overlap))),
                     min(covered(vec2(overlap, -overlap)), covered(vec2(-overlap, -overlap))));
  if (min(chunks, around) > 0.5) {
    gl_FragDepth = 1.0;
  }
#endif
}
