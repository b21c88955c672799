__global__ void gather(int *out) {
  __shared__ int staged[1];
  int *slots = staged;
  if (out) *slots = 0;
  else slots = static_cast<int *>(__cluster_map_shared_rank(0, 0));
  *out = slots[1];
}
