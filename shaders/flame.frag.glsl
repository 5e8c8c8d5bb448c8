/* Draws a round glow in the torch's colour, with a white core. */
void main()
{
  float glow = max(1.0 - length(v_corner), 0.0);
  pixel_colour = vec4(v_colour * glow * glow * glow * 2.0 + smoothstep(0.72, 0.88, glow), 1.0);
}
