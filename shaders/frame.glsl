/* The values that all of one terrain's draws share. terrain_pass.py fills them in, in this order.
   Positions are metres from the eye, along the terrain's axes. */
struct Frame {
  mat4 to_clip;
  mat4 from_clip;
  mat4 to_shadow[3];
  vec4 shadow_texels; /* xyz: the texel size of each shadow map, in metres; w: 1 if there are shadows */
  vec4 eye;           /* xy: modulo the patterns' period; z: height; w: 1 with perspective */
  vec4 forward;       /* xyz: the view's direction; w: the depth bias for rounding far from the origin */
  vec4 sun;           /* xyz: the direction towards the sun, or at night the moon */
  vec4 fog;           /* xy: centre; z: radius; w: how dark the night is */
  vec4 eye_fraction;  /* xyz: the eye less its whole metres, where offsets start; w: taken off clip z */
  vec4 place;         /* xyz: the eye; w: 1 under the physical sky */
  vec4 view;          /* x: the exposure's factor; y: 1 with a view transform; z: 1 with a mirror image */
  vec4 air[AIR_ROWS]; /* the fields of Air in core/air/weather.py */
  vec4 climate[CLIMATE_ROWS]; /* the fields of Climate in core/shading/materials.py */
  vec4 materials[MATERIAL_COUNT]; /* rgb: colour; w: the size of the user's pictures */
  vec4 bedding[5];    /* xyz: the fields of Bedding in core/shading/geology.py */
  vec4 water;         /* rgb: colour; w: clarity */
  vec4 weather;       /* x: waves; y: clouds; z: the scene's time, in seconds */
  /* The palette of core/shading/daylight.py. */
  vec4 zenith;
  vec4 horizon;
  vec4 sun_light;
  vec4 sky_light;
  vec4 ground_light;
  vec4 cave_glow;
  vec4 lamp;
};
