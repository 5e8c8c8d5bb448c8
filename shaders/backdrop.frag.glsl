/* Copies the backdrop to the view, except where nothing was drawn in it. */
void main()
{
  pixel_colour = texelFetch(picture, ivec2(v_place * vec2(textureSize(picture, 0))), 0);
  if (pixel_colour.a == 0.0) {
    discard;
  }
}
