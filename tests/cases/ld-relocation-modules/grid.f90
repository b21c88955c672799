module grid
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  integer, parameter :: nx = 600, ny = 600, nz = 500
  type :: spacing
    real(dp) :: dx, dy, dz
  end type
contains
  pure function volume(h) result(v)
    type(spacing), intent(in) :: h
    real(dp) :: v
    v = h%dx * h%dy * h%dz
  end function
end module
