// A colour of the theme by its name, such as "good"; any other CSS colour as it is.
export const css = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim() || name;

// A cleared canvas with a pixel for each of the screen's, and a pen that counts in CSS pixels.
export function fitted(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}
