// Stands in for Windows' bcryptprimitives.dll under an older Wine.

#include <stddef.h>

unsigned char SystemFunction036(void *buffer, unsigned long length);

__declspec(dllexport) int ProcessPrng(void *buffer, size_t length) {
    return SystemFunction036(buffer, (unsigned long)length);
}
