program flow
  use solver
  implicit none
  real(dp) :: mass
  call fill(1.0_dp, 2.0_dp)
  call advance(spacing(1.0_dp, 1.0_dp, 1.0_dp), 0.1_dp, mass)
  print *, mass
end program
