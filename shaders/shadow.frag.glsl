void main()
{
#ifdef FAR
  /* The rings would roof over every pit. */
  if (covered(vec2(0.0)) > 0.5) {
    discard;
  }
#endif
}
