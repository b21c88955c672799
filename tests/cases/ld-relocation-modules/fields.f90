module fields
  use grid
  implicit none
  real(dp) :: density(nx, ny, nz), energy(nx, ny, nz)
  integer :: steps_taken
contains
  subroutine fill(rho, e)
    real(dp), intent(in) :: rho, e
    density(1, 1, 1) = rho
    energy(1, 1, 1) = e
  end subroutine
end module
