/* Returns what water mirrors in a direction: the land of shaders/mirror.py, and behind that the sky. */
vec3 mirrored_in(vec3 heading, vec2 pixel)
{
  vec3 sky = sky_colour(vec3(heading.xy, abs(heading.z)), 0.0, pixel);
  if (frame.view.z == 0.0) {
    return sky * mix(0.55, 1.0, frame.weather.x); /* low down there would be land, which is darker */
  }
  vec4 clip = frame.to_clip * vec4(heading.xy, -abs(heading.z), 0.0);
  vec4 land_colour = filtered(mirror, clip.xy / max(clip.w, 1e-9) * 0.5 + 0.5);
  return land_colour.rgb + sky * (1.0 - land_colour.a);
}

/* Shades the water: its own colour, its mirror, and the sun's glint. v_torch.a fades it out where it ends
   in a cave. */
void main()
{
  vec3 up = vec3(0.0, 0.0, 1.0), to_eye = -normalize(mix(frame.forward.xyz, v_position, frame.eye.w));
  WaterLook look = water_look(v_position + frame.eye.xyz, normalize(v_normal), v_depth, v_marks.xyz, to_eye);
  vec3 sun = frame.sun_light.rgb * ramp(SUN_SKY, v_sky) * sunlight(v_position, up);
  vec3 body = look.color * (sun * max(dot(frame.sun.xyz, v_normal), 0.0) + frame.sky_light.rgb * v_sky + frame.cave_glow.rgb);
  vec3 reflection = mirrored_in(reflect(-to_eye, look.normal), gl_FragCoord.xy) * v_sky;
  reflection += sun * min(glint(look.normal, to_eye, 0.15 + 0.15 * frame.weather.x) * 0.2, 6.0);
  float covered = 1.0 - (1.0 - look.opacity) * (1.0 - look.reflection);
  vec3 colour = mix(body, reflection, look.reflection / max(covered, 1e-4));
  pixel_colour = vec4(displayed(through_air(colour, v_position, v_sky, gl_FragCoord.xy)), covered * v_torch.a);
}
