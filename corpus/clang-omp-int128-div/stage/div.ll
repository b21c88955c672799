target triple = "nvptx64-nvidia-cuda"
define void @kernel(i128 %_10) {
  %_11 = sdiv i128 1, %_10
  store i128 %_11, ptr null
  ret void
}
