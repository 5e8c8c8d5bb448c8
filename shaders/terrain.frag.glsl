/* `facing` has the ground's relief, and `plain` has not. */
vec3 light_at(vec3 facing, vec3 plain)
{
  float sunny = max(dot(facing, frame.sun.xyz), 0.0) * ramp(SUN_SKY, v_sky);
  if (sunny > 0.0) {
    sunny *= sunlight(plain);
  }
  /* The sky is brighter on the sun's side, which also tells a block's sides apart in the shade. */
  vec3 sky = mix(frame.ground_light.rgb, frame.sky_light.rgb, facing.z * 0.5 + 0.5);
  sky *= (1.0 + 0.2 * dot(facing.xy, frame.sun.xy)) * v_sky * sqrt(max(v_sky, 0.0));
  float range = max(length(v_position), 1e-4);
  float nearness = max(1.0 - range / LAMP_REACH, 0.0) * frame.eye.w;
  vec3 lamp = frame.lamp.rgb * max(dot(facing, -v_position / range), 0.0) * nearness * nearness * (1.0 - v_sky);
  /* Baked light falls evenly, and a lamp's steeply. Some of it has bounced, and comes from all sides. */
  float aimed = length(v_to_torch);
  float turned = mix(0.75, 0.35 + 0.9 * max(dot(facing, v_to_torch) / max(aimed, 1e-4), 0.0), aimed);
  float level = max(v_torch.r, max(v_torch.g, v_torch.b));
  vec3 torch = v_torch.rgb * level * (1.0 + 3.0 * pow(level, 8.0)) * turned * TORCH_GAIN;
  return frame.sun_light.rgb * sunny + (sky + frame.cave_glow.rgb + lamp + torch) * v_torch.a;
}

vec3 through_air(vec3 colour)
{
  float range = length(v_position.xy - frame.fog.xy) / frame.fog.z;
  return mix(frame.horizon.rgb, colour, (1.0 - ramp(FOG, range)) * exp(-range * v_sky * HAZE));
}

void main()
{
  /* Blender draws its own copy of each near column, jittered for anti-aliasing. This wins over that copy.
     Distant walls in the dark go without, or those seen edge-on would come through the ground. */
  float by_slope = has_copy * (v_sky > 0.0 || length(v_position) * frame.eye.w < 100.0 ? 1.5 : 0.0);
  float bias = by_slope * fwidth(gl_FragCoord.z) + 5e-7 + frame.forward.w * gl_FragCoord.w * gl_FragCoord.w;
  gl_FragDepth = gl_FragCoord.z - bias;

  vec3 right = dFdx(v_position), above = dFdy(v_position), flat_normal = normalize(cross(right, above));
  vec3 sight = mix(frame.forward.xyz, v_position, frame.eye.w);
  vec3 plain = offset.w > 0.0 ? faceforward(flat_normal, sight, flat_normal) : normalize(v_normal);
  Ground ground = surface(v_position + frame.eye.xyz, plain, v_depth, v_paint, right, above);
  if (offset.w > 0.0) {
    ground.facing = normalize(mix(plain, ground.facing, BLOCK_RELIEF));
    ground.colour *= block_tone(v_blocks, plain, max(length(right), length(above)) / offset.w);
  }
  pixel_colour = vec4(through_air(ground.colour * light_at(ground.facing, plain)), 1.0);
}
