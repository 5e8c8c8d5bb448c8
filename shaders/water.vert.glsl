/* Places the water relative to the eye. v_depth is the metres down to its bed. */
void main()
{
  v_position = position + offset.xyz - frame.eye_fraction.xyz;
  v_normal = normal;
  v_marks = marks;
  v_sky = sky;
  v_depth = depth;
  v_torch = torch;
  gl_Position = projected_in_front(v_position);
}
