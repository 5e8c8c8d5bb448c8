/* Shades the water: its own colour, a mirror of the sky, and the sun's glint. v_torch.a fades it out where
   it ends in a cave. */
void main()
{
  vec3 up = vec3(0.0, 0.0, 1.0), to_eye = -normalize(mix(frame.forward.xyz, v_position, frame.eye.w));
  WaterLook look = water_look(v_position + frame.eye.xyz, normalize(v_normal), v_depth, v_marks.xyz, to_eye);
  vec3 sun = frame.sun_light.rgb * ramp(SUN_SKY, v_sky) * sunlight(up), mirrored = reflect(-to_eye, look.normal);
  vec3 body = look.color * (sun * max(dot(frame.sun.xyz, v_normal), 0.0) + frame.sky_light.rgb * v_sky + frame.cave_glow.rgb);
  /* Nothing but the sky is mirrored. Low down the land would be, which is darker. */
  vec3 mirror = sky_look(vec3(mirrored.xy, abs(mirrored.z))).color * v_sky * mix(0.55, 1.0, frame.weather.x);
  mirror += sun * min(glint(look.normal, to_eye, 0.15 + 0.15 * frame.weather.x) * 0.2, 6.0);
  float covered = 1.0 - (1.0 - look.opacity) * (1.0 - look.reflection);
  pixel_colour = vec4(through_air(mix(body, mirror, look.reflection / max(covered, 1e-4))), covered * v_torch.a);
}
