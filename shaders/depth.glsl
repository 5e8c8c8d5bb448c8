/* Returns a place in clip space, a little nearer in depth than Blender's own copy of it can be.
   The depth is lowered here, since Python cannot let a fragment shader write it before Blender 4.5. */
vec4 projected_in_front(vec3 place)
{
  vec4 clip = frame.to_clip * vec4(place, 1.0);
  float metre = length(vec3(frame.to_clip[0].w, frame.to_clip[1].w, frame.to_clip[2].w));
  /* A corner beside or behind the eye counts as half a metre ahead, which keeps its bias finite. */
  float range = max(abs(clip.w), 0.5 * metre);
  /* A small fixed bias, and the one for rounding far from the world's origin. */
  float bias = 5e-7 * clip.w + frame.forward.w / range;
  clip.z -= 2.0 * bias; /* clip space is twice as deep as the depth buffer */
  clip.z -= frame.eye_fraction.w; /* see PULL in terrain_pass.py */
  return clip;
}
