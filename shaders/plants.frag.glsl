/* Shades a plant, with the light and the air of the ground. Leaves let some sunlight through. */
void main()
{
  vec3 across = normalize(cross(dFdx(v_position), dFdy(v_position)));
  vec3 facing = faceforward(across, mix(frame.forward.xyz, v_position, frame.eye.w), across);
  float incidence = dot(facing, frame.sun.xyz);
  float sunny = mix(max(incidence, 0.0), 1.5 * max(-incidence, 0.0), v_translucency) * ramp(SUN_SKY, v_sky);
  sunny *= sunlight(v_position, incidence > 0.0 ? facing : -facing);
  vec3 light = frame.sun_light.rgb * sunny + shade_light(v_position, facing, v_sky);
  /* It does not know where the torches are, so they light it from the side that is seen. */
  light += torch_glow(v_torch) * (0.3 + 0.6 * abs(dot(facing, normalize(frame.forward.xyz + vec3(0.4, 0.3, -0.3)))));
  pixel_colour = vec4(displayed(through_air(v_colour * light, v_position, v_sky, gl_FragCoord.xy)), 1.0);
}
