/* What all of one terrain's draws share. Positions are metres from the eye, along the terrain's axes. */
struct Frame {
  mat4 to_clip;
  mat4 from_clip;
  mat4 to_shadow[3];
  vec4 shadow_texels; /* xyz: in metres; w: 1 if there are shadows */
  vec4 eye;           /* xy: modulo the patterns' period; z: height; w: 1 with perspective */
  vec4 forward;       /* w: the depth bias that rounding needs far from the world's origin */
  vec4 sun;           /* towards it */
  vec4 fog;           /* xy: centre; z: radius; w: how dark the night is */
  vec4 eye_fraction;  /* the eye, from the whole metres that offsets start at; w: what to take off clip z */
  vec4 climate[CLIMATE_ROWS]; /* as in core/shading/materials.py */
  vec4 materials[MATERIAL_COUNT]; /* rgb: colour; w: the size of the user's pictures */
  vec4 water;         /* rgb: colour; w: clarity */
  vec4 weather;       /* x: waves; y: clouds */
  /* The palette of core/shading/daylight.py. */
  vec4 zenith;
  vec4 horizon;
  vec4 sun_light;
  vec4 sky_light;
  vec4 ground_light;
  vec4 cave_glow;
  vec4 lamp;
};
