/* Returns the daylight that the ground outside throws into a cave. It comes from where the sky light grows.
   `right` and `above` are the steps to the next pixels, and `growth` what the sky light gains along each. */
vec3 bounced_light(vec3 facing, vec3 right, vec3 above, vec2 growth)
{
  vec3 across = cross(right, above);
  vec3 outwards = cross(above, across) * growth.x + cross(across, right) * growth.y;
  outwards /= max(dot(across, across), 1e-30);
  /* Full daylight fades over about 16 m, so a much gentler slope says nothing of its direction. */
  outwards /= max(length(outwards), 0.02);
  float turned = max(1.0 + 2.2 * dot(facing, outwards) - 0.5 * facing.z, 0.0);
  return frame.ground_light.rgb * v_sky * max(1.0 - v_sky, 0.0) * turned * BOUNCE * frame.place.w;
}

/* Returns the torches' light on ground with the normal `facing`. */
vec3 torch_light(vec3 facing)
{
  /* Some torch light has bounced, and comes from all sides. v_to_torch is shorter with torches all round. */
  float aimed = length(v_to_torch);
  float turned = mix(0.75, 0.35 + 0.9 * max(dot(facing, v_to_torch) / max(aimed, 1e-4), 0.0), aimed);
  return torch_glow(v_torch.rgb) * turned;
}

/* Shades the ground. offset.w is the size of its blocks, whose faces are flat, or 0 if it is smooth. */
void main()
{
  vec3 right = dFdx(v_position), above = dFdy(v_position), flat_normal = normalize(cross(right, above));
  vec2 growth = vec2(dFdx(v_sky), dFdy(v_sky));
  vec3 sight = mix(frame.forward.xyz, v_position, frame.eye.w);
  flat_normal = faceforward(flat_normal, sight, flat_normal);
  vec3 plain = offset.w > 0.0 ? flat_normal : normalize(mix(normalize(v_normal), flat_normal, v_jointed));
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
    sunny *= sunlight(v_position, plain);
  }
  vec3 sheen = frame.sun_light.rgb * min(4.0 * sunny, 1.0) * SHEEN * glint(look.normal, -normalize(sight), look.roughness);
  sheen += frame.sky_light.rgb * v_sky * SHEEN;
  vec3 soft = shade_light(v_position, look.normal, v_sky) + bounced_light(look.normal, right, above, growth);
  vec3 light = frame.sun_light.rgb * sunny + (soft + torch_light(look.normal)) * v_torch.a; /* its occlusion */
  pixel_colour = vec4(displayed(through_air(look.color * light + sheen, v_position, v_sky, gl_FragCoord.xy)), 1.0);
}
