/* Returns all light on ground with the normal `facing`. `sunny` is the share of the sunlight that it gets.
   v_torch.a is the occlusion. */
vec3 light_at(vec3 facing, float sunny)
{
  /* The sky is brighter on the sun's side, which also tells a block's sides apart in the shade. */
  vec3 sky = mix(frame.ground_light.rgb, frame.sky_light.rgb, facing.z * 0.5 + 0.5);
  sky *= (1.0 + 0.2 * dot(facing.xy, frame.sun.xy)) * v_sky * sqrt(max(v_sky, 0.0));
  /* The lamp at the eye shines only with perspective, and fades as the sky light grows. */
  float range = max(length(v_position), 1e-4);
  float nearness = max(1.0 - range / LAMP_REACH, 0.0) * frame.eye.w;
  vec3 lamp = frame.lamp.rgb * max(dot(facing, -v_position / range), 0.0) * nearness * nearness * (1.0 - v_sky);
  /* Some torch light has bounced, and comes from all sides. v_to_torch is shorter with torches all round. */
  float aimed = length(v_to_torch);
  float turned = mix(0.75, 0.35 + 0.9 * max(dot(facing, v_to_torch) / max(aimed, 1e-4), 0.0), aimed);
  /* Baked torch light falls off evenly with distance. This makes it fall steeply, like a real lamp's. */
  float level = max(v_torch.r, max(v_torch.g, v_torch.b));
  vec3 torch = v_torch.rgb * level * (1.0 + 3.0 * pow(level, 8.0)) * turned * TORCH_GAIN;
  return frame.sun_light.rgb * sunny + (sky + frame.cave_glow.rgb + lamp + torch) * v_torch.a;
}

/* Shades the ground. offset.w is the size of its blocks, whose faces are flat, or 0 if it is smooth. */
void main()
{
  vec3 right = dFdx(v_position), above = dFdy(v_position), flat_normal = normalize(cross(right, above));
  vec3 sight = mix(frame.forward.xyz, v_position, frame.eye.w);
  vec3 plain = offset.w > 0.0 ? faceforward(flat_normal, sight, flat_normal) : normalize(v_normal);
  vec3 facing = plain, marks = v_marks.xyz;
  if (v_mapped > 0.0) {
    facing = normalize(mix(plain, read_relief(v_texel, 0), v_mapped));
    marks = mix(marks, read_relief(v_texel, 1), v_mapped);
  }

  GroundLook look = ground_look(
      box_of(facing, right, above), v_position + frame.eye.xyz, facing, v_depth, v_sky, marks, v_paint, v_paint_1);
  if (offset.w > 0.0) {
    look.normal = normalize(mix(plain, look.normal, BLOCK_RELIEF));
    look.color *= block_look(v_blocks, plain, max(length(right), length(above)) / offset.w).tone;
  }
  float sunny = max(dot(look.normal, frame.sun.xyz), 0.0) * ramp(SUN_SKY, v_sky);
  if (sunny > 0.0) {
    sunny *= sunlight(plain);
  }
  vec3 sheen = frame.sun_light.rgb * min(4.0 * sunny, 1.0) * SHEEN * glint(look.normal, -normalize(sight), look.roughness);
  sheen += frame.sky_light.rgb * v_sky * SHEEN;
  pixel_colour = vec4(through_air(look.color * light_at(look.normal, sunny) + sheen), 1.0);
}
