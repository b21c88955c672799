CC = gcc
CFLAGS = -O2

scramble: main.o spread.o checksum.o
	$(CC) $^ -o $@
