void poll_once() {
#pragma omp target
  asm(".reg .pred done; mbarrier.test_wait.acquire.cluster.shared::cta.b64 done, [%0], 1;" ::"r"(0));
}
