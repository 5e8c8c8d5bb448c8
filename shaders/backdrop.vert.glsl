/* Covers the view at its far plane. */
void main()
{
  v_place = position * 0.5 + 0.5;
  gl_Position = vec4(position, 1.0, 1.0);
}
