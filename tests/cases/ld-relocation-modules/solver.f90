module solver
  use grid, only: dp, spacing, volume
  use fields
  implicit none
contains
  subroutine advance(h, dt, mass)
    type(spacing), intent(in) :: h
    real(dp), intent(in) :: dt
    real(dp), intent(out) :: mass
    energy(1, 1, 1) = energy(1, 1, 1) + dt
    mass = density(1, 1, 1) * volume(h)
    steps_taken = steps_taken + 1
  end subroutine
end module
