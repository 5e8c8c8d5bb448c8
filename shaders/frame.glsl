/* What all of one terrain's draws share. Positions are metres from the eye, along the terrain's axes. */
struct Frame {
  mat4 to_clip;
  mat4 from_clip;
  vec4 eye;      /* xy: modulo the widest tiling; z: height; w: 1 with perspective */
  vec4 forward;  /* w: the depth bias that rounding needs far from the world's origin */
  vec4 sun;      /* towards it; w: snow line */
  vec4 fog;      /* xy: centre; z: radius */
  vec4 coverage; /* xy: the coverage map's corner; z: a column's width */
};
