/* Box projection, with which the rules of core/shading read a picture. */

/* How one pixel of the ground is projected along the three axes. */
struct Box {
  vec3 right; /* the steps along the ground to the next pixel on the right, and to the one above */
  vec3 above;
  float width;  /* the longer of those */
  vec3 weights; /* of the projection along each axis; they add up to 1 */
  vec3 signs;   /* -1 or 1: which way the ground faces along each axis */
};

/* Returns the projection for a pixel whose ground has the normal `facing`. */
Box box_of(vec3 facing, vec3 right, vec3 above)
{
  vec3 sizes = abs(facing) + 1e-9;
  vec3 over_next = clamp((sizes / (sizes + sizes.yzx) - 0.5 * (1.0 - BOX_BLEND)) / BOX_BLEND, 0.0, 1.0);
  vec3 weights = over_next * (1.0 - over_next.zxy);
  Box box;
  box.right = right;
  box.above = above;
  box.width = max(length(right), length(above));
  box.weights = weights / (weights.x + weights.y + weights.z);
  box.signs = step(0.0, facing) * 2.0 - 1.0;
  return box;
}

/* Returns a picture's colour as the Box projection of an Image Texture node gives it. The gradients are
   explicit, because neighbouring pixels may skip different sides. */
vec3 boxed(sampler2D picture, Box box, vec3 place, float tiling)
{
  vec3 at = place / tiling, right = box.right / tiling, above = box.above / tiling;
  vec3 sum = vec3(0.0);
  if (box.weights.x > 0.0) {
    sum += textureGrad(picture, vec2(at.y * box.signs.x, at.z), right.yz, above.yz).rgb * box.weights.x;
  }
  if (box.weights.y > 0.0) {
    sum += textureGrad(picture, vec2(-at.x * box.signs.y, at.z), right.xz, above.xz).rgb * box.weights.y;
  }
  if (box.weights.z > 0.0) {
    sum += textureGrad(picture, vec2(-at.y * box.signs.z, at.x), right.yx, above.yx).rgb * box.weights.z;
  }
  return sum;
}
