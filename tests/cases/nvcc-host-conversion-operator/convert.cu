template <class T> struct Holder {
  template <class U> using pointer = U *;
  T value;
  operator T *() { return &value; }
};
template <class T> using holder_of = Holder<T>;

template <class T> T *unwrap(holder_of<T> &holder) {
  return holder.operator typename holder_of<T>::template pointer<T>();
}

__global__ void scale(float *values, float factor) { *values *= factor; }

void run(float *values, Holder<float> &factor) { scale<<<1, 32>>>(values, *unwrap<float>(factor)); }
