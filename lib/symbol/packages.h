/* Which Debian package has the debug data for an installed file. */
#ifndef SONDE_PACKAGES_H
#define SONDE_PACKAGES_H

#define DPKG_LISTS "/var/lib/dpkg/info"

/* lists is dpkg's folder of them.  NULL if no package owns path.  The caller frees the name. */
char *debug_package_for(const char *lists, const char *path);

#endif
