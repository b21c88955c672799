struct Stencil {
  void blend(auto, auto, auto, auto, auto, auto, auto, auto, auto, auto) {}
};
