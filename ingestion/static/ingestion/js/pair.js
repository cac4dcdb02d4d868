// Lets the shorter side of a pair stop at its end, so that both final answers come into view together.
const sizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    if (target.isConnected) target.style.setProperty("--side-height", `${contentRect.height}px`);
    else sizes.unobserve(target);
  }
});

function watch() {
  for (const side of document.querySelectorAll(".pair-side")) sizes.observe(side);
}

document.addEventListener("htmx:load", watch);
watch();
