/* A shadow map needs only the depth. */
void main()
{
}
