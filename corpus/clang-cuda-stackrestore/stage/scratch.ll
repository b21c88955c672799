target triple = "nvptx64-nvidia-cuda"
define void @_Z13rounds_kernelv() {
  call void @llvm.stackrestore(ptr null)
  ret void
}

declare void @llvm.stackrestore(ptr)
