/* Returns one of the five texels of a plant: three rows of its matrix, its tint and sky light, and its torch light. */
vec4 instance_texel(int plant, int row)
{
  int number = 5 * plant + row, width = textureSize(instances, 0).x;
  return texelFetch(instances, ivec2(number % width, number / width), 0);
}

/* Places a model's vertex. offset.w is the index of the shadow map to draw into, or -1 for the view.
   The colour's alpha is 1 where it takes the plant's tint. */
void main()
{
  int plant = int(gl_InstanceID);
  vec4 local = vec4(position, 1.0), own = instance_texel(plant, 3);
  vec3 place = vec3(dot(instance_texel(plant, 0), local), dot(instance_texel(plant, 1), local), dot(instance_texel(plant, 2), local));
  v_position = place + offset.xyz - frame.eye_fraction.xyz;
  v_colour = colour.rgb * mix(vec3(1.0), own.rgb, colour.a);
  v_sky = own.a;
  v_torch = instance_texel(plant, 4).rgb;
  v_translucency = translucency;
  gl_Position = offset.w < 0.0 ? projected_in_front(v_position) : frame.to_shadow[int(offset.w)] * vec4(v_position, 1.0);
}
