! Takes a small step from a large position, and prints how much of the step was lost to rounding.
program drift
  implicit none
  real, volatile :: position, step
  real :: start, wanted, lost
  integer :: i, taken
  position = 1.0e8
  step = 1.0
  taken = 0
  do i = 1, 3
    taken = taken + 1
  end do
  start = position
  wanted = step
  lost = wanted - ((start + wanted) - start)
  print *, 'steps', taken
  print *, 'lost', lost
end program
