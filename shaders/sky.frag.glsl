void main()
{
  vec3 heading = normalize(v_position);
  float low = pow(1.0 - clamp(heading.z, 0.0, 0.999), 4.0);
  float towards_sun = max(dot(heading, frame.sun.xyz), 0.0);
  float glow = 0.25 * pow(towards_sun, 24.0) * (1.0 - low) + 2.0 * smoothstep(0.9997, 0.9999, towards_sun);
  pixel_colour = vec4(min(mix(ZENITH, HORIZON, low) + SUN * glow, vec3(1.0)), 1.0);
}
