!$omp target map(cells) map(cells)
cells = 1
!$omp end target
end
